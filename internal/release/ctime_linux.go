package release

import (
	"os"
	"syscall"
	"time"
)

// changeTime is the inode's time of change, which `cp -p` and `touch` cannot set back.
func changeTime(info os.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
