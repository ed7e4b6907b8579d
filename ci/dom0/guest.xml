<domain type='xen'>
  <name>$name</name>
  <uuid>$uuid</uuid>
  <memory unit='MiB'>$memory_mib</memory>
  <vcpu>1</vcpu>
  <os>
    <type arch='$arch' machine='xenpv'>linux</type>
    <kernel>/boot/vmlinuz</kernel>
    <initrd>/boot/guest.cpio</initrd>
    <cmdline>$cmdline</cmdline>
  </os>
  <devices>
    <console type='pty'/>
  </devices>
</domain>
