<!-- SPDX-License-Identifier: MIT -->
<!-- Version 1 of the metadata, as libvirt saves it. Every later vpmuctl must read this. -->
<domain type='xen'>
  <name>web</name>
  <uuid>aaaaaaaa-0000-4000-8000-00000000000a</uuid>
  <metadata>
    <other:assignment xmlns:other="urn:example:other" version="7"/>
    <vpmu:assignment xmlns:vpmu="urn:vpmu:libvirt" version="1">
      <vpmu:counters>12</vpmu:counters>
      <vpmu:physical>3</vpmu:physical>
      <vpmu:deny>0x0008 0x4004</vpmu:deny>
      <vpmu:max-irq-rate>1000</vpmu:max-irq-rate>
    </vpmu:assignment>
  </metadata>
</domain>
