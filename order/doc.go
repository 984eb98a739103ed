// Package order issues order numbers: fixed-width text that a person can read
// out and type, such as N202508010030000700421.
//
//	N  20250801003000  07      0042      1
//	   time            worker  sequence  check digit
//
// A [Template] says how they are written. Their uniqueness rests on the same
// reservations, in the same stores, as that of package firn's IDs, and this
// package returns that one's errors. It also needs all hosts to agree on the
// rules of the template's time zone.
package order
