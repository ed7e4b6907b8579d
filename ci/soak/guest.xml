<domain type='xen'>
  <name>$name</name>
  <uuid>$uuid</uuid>
  <memory unit='MiB'>8</memory>
  <vcpu>1</vcpu>
  <os>
    <type arch='aarch64' machine='xenpv'>linux</type>
    <kernel>/boot/baremetal</kernel>
    <cmdline>stay_on $words</cmdline>
  </os>
</domain>
