package wire

// Elements are the encoded elements of a JSON array, with commas between them. An
// [Encoder] only appends to them, so a body that holds them stays whole while it
// is being sent.
type Elements []byte

// Add encodes one more element.
func (e *Elements) Add(v any) error {
	data, err := Marshal(v)
	if err != nil {
		return err
	}
	if len(*e) > 0 {
		*e = append(*e, ',')
	}
	*e = append(*e, data...)
	return nil
}

// Array returns the parts of the array. last is one more encoded element, or "".
func (e Elements) Array(last string) [][]byte {
	if len(e) > 0 && last != "" {
		last = "," + last
	}
	return [][]byte{[]byte("["), e, []byte(last + "]")}
}
