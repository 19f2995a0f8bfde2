package transcript

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// timeFields are the names under which a run's time stands in meta, at any level.
var timeFields = []string{
	"timestamp", "time", "date", "created", "created_at", "updated_at", "completed_at",
	"start_time", "end_time", "started_at", "startTime", "lastUpdated",
}

// Time returns the latest time that the run records, or the zero time.
func (r Run) Time() time.Time {
	latest := ParseTime(r.stamp)
	for key, value := range r.Meta {
		if slices.Contains(timeFields, key[strings.LastIndexByte(key, '.')+1:]) {
			if t := ParseTime(string(value)); t.After(latest) {
				latest = t
			}
		}
	}
	return latest
}

// ParseTime reads a date with or without its time of day, or the seconds or
// milliseconds since 1970. Without a zone it is local. Anything else is the zero time.
func ParseTime(s string) time.Time {
	s = strings.Trim(s, `"`)
	const seconds, milliseconds = 1e9, 1e12 // Both are in 2001. A smaller number is a duration.
	switch n, _ := strconv.ParseFloat(s, 64); {
	case n >= milliseconds && n < 10*milliseconds:
		return time.UnixMilli(int64(n))
	case n >= seconds && n < 10*seconds:
		return time.Unix(int64(n), 0)
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(s, " ", "T", 1), time.Local); err == nil {
			return t
		}
	}
	return time.Time{}
}
