# SPDX-License-Identifier: MIT
# Keeps a CPU waiting at the start of the handler of a descheduled vCPU's timer, as a long interrupt
# would, while the other CPU runs on. It changes nothing else. Each line says whether the vCPU had
# a new deadline afterwards.
set confirm off
break *virt_timer_expired if ((struct vtimer *)$x0)->v->pause_flags == 0
set $delays = 0
while $delays < 40
  continue
  set $timer = (struct vtimer *)$x0
  set $deadline = $timer->cval
  disable
  call udelay(3000)
  enable
  printf "overtaken %d\n", $timer->cval != $deadline
  set $delays = $delays + 1
end
detach
