package command

import (
	"bytes"
	"os"
	"strconv"
)

func listProcesses() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// "id (name) state parent group ...", where the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := bytes.SplitN(stat[bytes.LastIndexByte(stat, ')')+1:], []byte{' '}, 5)
		if len(fields) < 5 || string(fields[1]) == "Z" {
			continue
		}
		parent, _ := strconv.Atoi(string(fields[2]))
		group, _ := strconv.Atoi(string(fields[3]))
		all = append(all, process{id, parent, group})
	}
	return all
}
