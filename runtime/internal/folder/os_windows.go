package folder

import (
	"os"

	"github.com/tetratelabs/wazero/experimental/sys"
)

// neverWait is empty: Windows keeps its pipes outside folders, and os.Root refuses devices.
const neverWait = 0

// setAppend refuses, since a handle's rights are fixed when it is opened.
func setAppend(*os.File, bool) error { return sys.ENOTSUP }
