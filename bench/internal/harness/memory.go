package harness

import (
	"os"
	"runtime"
	"syscall"
)

// PeakMemory returns the most bytes that a process had resident.
func PeakMemory(ended *os.ProcessState) float64 {
	peak := float64(ended.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which alone counts bytes, not KiB
		peak *= 1024
	}
	return peak
}
