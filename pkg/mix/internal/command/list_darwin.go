package command

import "golang.org/x/sys/unix"

const zombie = 5 // SZOMB

func listProcesses() (all []process) {
	list, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range list {
		if p := &list[i]; p.Proc.P_stat != zombie {
			all = append(all, process{int(p.Proc.P_pid), int(p.Eproc.Ppid), int(p.Eproc.Pgid)})
		}
	}
	return all
}
