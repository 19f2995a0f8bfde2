package environ

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// Blot returns a file with asterisks over each value. A mark of another length would
// break a PDF, whose parts are found by their offsets.
func (m Mask) Blot(file []byte) []byte {
	for _, s := range m.secrets {
		if value := []byte(s.value); bytes.Contains(file, value) && !isFiller(value) {
			file = bytes.ReplaceAll(file, value, bytes.Repeat([]byte("*"), len(value)))
			renewChecksums(file)
		}
	}
	return file
}

// isFiller reports whether a value only repeats or counts up, as "00000000" and "12345678"
// do. Local servers are given such keys, and the tables of ordinary files hold them too.
func isFiller(value []byte) bool {
	for i := 1; i < len(value); i++ {
		if value[i]-value[i-1] > 1 {
			return false
		}
	}
	return true
}

// renewChecksums keeps a PNG readable. Each of its chunks is a length, a type, data, and a
// checksum of those two.
func renewChecksums(file []byte) {
	chunks, isPNG := bytes.CutPrefix(file, []byte("\x89PNG\r\n\x1a\n"))
	for isPNG && len(chunks) >= 12 && int64(binary.BigEndian.Uint32(chunks)) <= int64(len(chunks)-12) {
		end := 8 + binary.BigEndian.Uint32(chunks)
		binary.BigEndian.PutUint32(chunks[end:], crc32.ChecksumIEEE(chunks[4:end]))
		chunks = chunks[end+4:]
	}
}
