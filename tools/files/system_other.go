//go:build !unix

package files

import (
	"io/fs"
	"os"
)

const nonblocking = 0

func copyOwner(*os.File, fs.FileInfo) {}
