package audio

import (
	"errors"
	"fmt"
	"math"
)

// The format tags of RFC 2361 that are read.
const (
	tagPCM        = 0x0001
	tagFloat      = 0x0003
	tagALaw       = 0x0006
	tagMuLaw      = 0x0007
	tagExtensible = 0xfffe // The real tag follows.
)

// A format says how a WAV file stores its sound.
type format struct {
	channels, rate int
	width          int                  // bytes in a sample
	sample         func([]byte) float32 // reads the first sample
}

type encoding struct{ tag, width int }

var samplers = map[encoding]func([]byte) float32{
	{tagPCM, 1}:   func(b []byte) float32 { return (float32(b[0]) - 128) / (1 << 7) },
	{tagPCM, 2}:   func(b []byte) float32 { return float32(int16(le.Uint16(b))) / (1 << 15) },
	{tagPCM, 3}:   func(b []byte) float32 { return float32(int32(int8(b[2]))<<16|int32(le.Uint16(b))) / (1 << 23) },
	{tagPCM, 4}:   func(b []byte) float32 { return float32(int32(le.Uint32(b))) / (1 << 31) },
	{tagFloat, 4}: func(b []byte) float32 { return inRange(math.Float32frombits(le.Uint32(b))) },
	{tagFloat, 8}: func(b []byte) float32 { return inRange(float32(math.Float64frombits(le.Uint64(b)))) },
	{tagALaw, 1}:  aLaw,
	{tagMuLaw, 1}: muLaw,
}

func parseFormat(b []byte) (format, error) {
	if len(b) < 16 {
		return format{}, errors.New("the WAV file's format is incomplete; copy or export it again")
	}
	tag, bits := int(le.Uint16(b)), int(le.Uint16(b[14:]))
	if tag == tagExtensible && len(b) >= 26 {
		tag = int(le.Uint16(b[24:]))
	}
	f := format{channels: int(le.Uint16(b[2:])), rate: int(le.Uint32(b[4:])), width: (bits + 7) / 8}
	f.sample = samplers[encoding{tag, f.width}]
	switch frame := int(le.Uint16(b[12:])); {
	case f.sample == nil:
		return format{}, fmt.Errorf("cannot read WAV encoding %#04x with %d-bit samples; %s", tag, bits, convertHint)
	case f.channels == 0 || frame != f.channels*f.width:
		return format{}, fmt.Errorf("the WAV file claims %d channels of %d bits in frames of %d bytes; %s", f.channels, bits, frame, convertHint)
	case f.rate < minRate || f.rate > maxRate:
		return format{}, fmt.Errorf("the sample rate is %d Hz, outside %d to %d; %s", f.rate, minRate, maxRate, convertHint)
	}
	return f, nil
}

// inRange limits a floating-point sample to the valid range. One NaN would spread through a whole mix.
func inRange(v float32) float32 {
	if math.IsNaN(float64(v)) {
		return 0
	}
	return clamp(v)
}

// aLaw and muLaw expand a telephone sample of ITU-T G.711: a sign, three bits
// of exponent and four of mantissa.
func aLaw(b []byte) float32 {
	code := b[0] ^ 0x55
	v := int(code&0x0f)<<4 + 8
	if exponent := code >> 4 & 7; exponent > 0 {
		v = (v + 0x100) << (exponent - 1)
	}
	if code&0x80 == 0 {
		v = -v
	}
	return float32(v) / (1 << 15)
}

func muLaw(b []byte) float32 {
	const bias = 0x84
	code := ^b[0]
	v := (int(code&0x0f)<<3+bias)<<(code>>4&7) - bias
	if code&0x80 != 0 {
		v = -v
	}
	return float32(v) / (1 << 15)
}
