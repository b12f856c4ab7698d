package audio

import "math"

const (
	lobes  = 16  // zero crossings of the filter on each side
	phases = 256 // positions between two input samples that have a filter
)

// resample converts samples at the given rate to [Rate]. It filters with a
// windowed sinc, so that sound too high for Rate vanishes and does not fold
// down into the speech.
func resample(in []float32, rate int) Clip {
	if rate == Rate {
		return in
	}
	cutoff := min(1, Rate/float64(rate))
	radius := int(math.Ceil(lobes / cutoff))
	var filters [phases][]float32
	for p := range filters {
		filters[p] = lowPass(cutoff, radius, float64(p)/phases)
	}

	out := make(Clip, int64(len(in))*Rate/int64(rate))
	for i := range out {
		position := int64(i) * int64(rate) * phases / Rate
		filter, first := filters[position%phases], int(position/phases)-radius+1
		if first < 0 {
			filter, first = filter[-first:], 0
		}
		var sum float32
		for j, v := range in[first:min(first+len(filter), len(in))] {
			sum += v * filter[j]
		}
		out[i] = clamp(sum)
	}
	return out
}

// lowPass returns 2×radius taps of a Hann-windowed sinc, centred offset samples
// after tap radius-1. The cutoff is a share of the input's Nyquist frequency.
func lowPass(cutoff float64, radius int, offset float64) []float32 {
	taps := make([]float32, 2*radius)
	for i := range taps {
		x := math.Pi * (float64(i-radius+1) - offset)
		sinc := cutoff
		if x != 0 {
			sinc = math.Sin(x*cutoff) / x
		}
		taps[i] = float32(sinc * (1 + math.Cos(x/float64(radius))) / 2)
	}
	return taps
}
