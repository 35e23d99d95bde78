package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// The functions in this file read Linux's /proc. A process may end at any moment, so none of them fails: a process
// that has ended, or any process on another system, has no Stat, no children and no memory.

// clockTick is the unit of the times in /proc/<pid>/stat.
const clockTick = 10 * time.Millisecond

// forkedWithoutExec is the kernel's PF_FORKNOEXEC, in the flags of /proc/<pid>/stat.
const forkedWithoutExec = 0x40

// A Stat describes a process at one moment.
type Stat struct {
	PID, Parent int
	// Name is the program's name, cut to 15 bytes.
	Name string
	// Zombie is true if it has ended and its parent has not waited for it yet.
	Zombie bool
	// Forked is true if it still runs its parent's program.
	Forked bool
	// Started is its start time since boot. It tells apart processes that had the same PID.
	Started time.Duration
	// CPU is the user and system time of the process, and of the children that it has waited for.
	CPU time.Duration
	// ResidentBytes includes the pages that it shares with other processes.
	ResidentBytes int64
}

// ReadStat returns the Stat of a process, or false if there is no such process.
func ReadStat(pid int) (Stat, bool) { return parseStat(pid, readProcFile(pid, "stat")) }

func parseStat(pid int, text string) (Stat, bool) {
	// The name is in parentheses, and may itself hold spaces and parentheses.
	nameStart, nameEnd := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[nameEnd+1:])
	// These count from the first field after the name.
	const state, parent, flags, user, system, childrenUser, childrenSystem, started, residentPages = 0, 1, 6, 11, 12, 13, 14, 19, 21
	if nameStart < 0 || nameEnd < nameStart || len(fields) <= residentPages {
		return Stat{}, false
	}
	number := func(field int) int64 {
		n, _ := strconv.ParseInt(fields[field], 10, 64)
		return n
	}
	return Stat{
		PID:           pid,
		Parent:        int(number(parent)),
		Name:          text[nameStart+1 : nameEnd],
		Zombie:        fields[state] == "Z",
		Forked:        number(flags)&forkedWithoutExec != 0,
		Started:       time.Duration(number(started)) * clockTick,
		CPU:           time.Duration(number(user)+number(system)+number(childrenUser)+number(childrenSystem)) * clockTick,
		ResidentBytes: number(residentPages) * int64(os.Getpagesize()),
	}, true
}

// Running reports whether the same process still exists and has not ended.
func (s Stat) Running() bool {
	now, found := ReadStat(s.PID)
	return found && now.Started == s.Started && !now.Zombie
}

// Children returns the PIDs of a process's direct children. It reads only that process's
// own files, so it is cheap enough to call during a measurement.
func Children(pid int) []int {
	var children []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			children = append(children, child)
		}
	}
	return children
}

// Descendants returns the processes below pid, zombies included, each after its parent.
// It reads the Stat of every process on the machine.
func Descendants(pid int) []Stat {
	entries, _ := os.ReadDir("/proc")
	byParent := map[int][]Stat{}
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		if stat, found := ReadStat(id); found {
			byParent[stat.Parent] = append(byParent[stat.Parent], stat)
		}
	}
	found := byParent[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, byParent[found[i].PID]...)
	}
	return found
}

// MemoryBytes returns one of the memory figures in /proc/<pid>/status, such as "VmRSS", "VmHWM" or "RssAnon".
func MemoryBytes(pid int, name string) int64 {
	_, rest, _ := strings.Cut(readProcFile(pid, "status"), "\n"+name+":")
	number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kibibytes, _ := strconv.ParseInt(number, 10, 64)
	return kibibytes << 10
}

// TreeMemoryBytes returns the resident set of a process plus the anonymous pages of all processes below it.
// That counts the pages of a binary once, although a child runs it too.
func TreeMemoryBytes(pid int) int64 {
	total := MemoryBytes(pid, "VmRSS")
	for below := Children(pid); len(below) > 0; below = append(below[1:], Children(below[0])...) {
		// Until a child has started its program it shares its parent's memory, and would double the figure.
		if stat, _ := ReadStat(below[0]); !stat.Forked {
			total += MemoryBytes(below[0], "RssAnon")
		}
	}
	return total
}

func readProcFile(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}
