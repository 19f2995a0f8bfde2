package search

import (
	"fmt"
	"runtime"
	"testing"
)

// BenchmarkRefunds clears a sound policy in the world of the manual's example.
func BenchmarkRefunds(b *testing.B) {
	for _, depth := range []int{4, 8} {
		b.Run(fmt.Sprint("depth ", depth), func(b *testing.B) {
			var states int
			var held runtime.MemStats
			for b.Loop() {
				s := load(b, soundRefunds, refundWorld+refundProperties)
				covered, err := s.Run(b.Context(), depth, func(int, int) {})
				if err != nil || covered.Depth != depth {
					b.Fatal(covered, err)
				}
				states = covered.States
			}
			runtime.ReadMemStats(&held)
			b.ReportMetric(float64(states), "states")
			b.ReportMetric(float64(states*b.N)/b.Elapsed().Seconds(), "states/s")
			b.ReportMetric(float64(held.Sys)/1e6, "MB")
		})
	}
}
