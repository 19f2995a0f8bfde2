package web

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentfsm/agentfsm/internal/base/text"
)

// maxBody bounds what is read of a body, after decompression.
const maxBody = 5 << 20

// bodyText returns the body as UTF-8, with a remark on whatever is missing.
func bodyText(resp *http.Response) string {
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	var remark string
	switch {
	case len(data) > maxBody:
		data, remark = data[:maxBody], fmt.Sprintf("\n[The body is longer: only its first %d MiB were read.]", maxBody>>20)
	case err != nil:
		remark = fmt.Sprintf("\n[The body broke off after %s: %v.]", text.Count(len(data), "byte"), err)
	}
	contentType := resp.Header.Get("Content-Type")
	// Decoders write U+FFFD for bad input and do not fail.
	decoded, _ := encodingOf(data, contentType).NewDecoder().Bytes(data)
	if bytes.IndexByte(decoded, 0) >= 0 || binary(data, contentType) {
		contentType = cmp.Or(contentType, "an unknown type")
		return fmt.Sprintf("[The body is binary and is not shown: %s of %s.]", text.Count(len(data), "byte"), text.Brief(contentType, 100)) + remark
	}
	return strings.TrimPrefix(string(decoded), "\ufeff") + remark
}

// binary knows the formats that may have no zero byte in them.
func binary(data []byte, contentType string) bool {
	return !utf8.Valid(data) && !strings.HasPrefix(contentType, "text/") && !strings.HasPrefix(http.DetectContentType(data), "text/")
}

// encodingOf leaves the choice to the HTML standard's rules. Their last resort is
// Windows-1252, which suits only a page that is not UTF-8.
func encodingOf(data []byte, contentType string) encoding.Encoding {
	declared, _, certain := charset.DetermineEncoding(data, contentType)
	if certain || strings.Contains(contentType, "html") && !utf8.Valid(data) {
		return declared
	}
	return unicode.UTF8
}
