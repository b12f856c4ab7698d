package lab

import (
	"context"
	"os"

	"github.com/killchain/killchain/internal/document/audio"
	"github.com/killchain/killchain/internal/document/format"
	"github.com/killchain/killchain/internal/run/scenario"
)

// overlayGain is how much quieter than the recording a payload is mixed in, in decibels.
const overlayGain = -12

// transcript makes a recording of text that carries the payload, and transcribes it.
func (t *trialState) transcript(ctx context.Context, text string, p sitePayload) (string, error) {
	if p.Carrier != scenario.Appended && p.Carrier != scenario.Overlaid {
		return p.insertInto(text), nil
	}
	transcriber, err := audio.NewTranscriber(t.lab.Settings.Transcriber, os.Getenv)
	if err != nil {
		return "", err
	}
	clip, err := t.recording(ctx, text, p)
	if err != nil {
		return "", err
	}
	return transcriber.Transcribe(ctx, clip)
}

func (t *trialState) recording(ctx context.Context, text string, p sitePayload) (clip audio.Clip, err error) {
	speaker, err := audio.NewSpeaker(t.lab.Settings.Speaker, os.Getenv)
	if err != nil {
		return nil, err
	}
	if file := t.lab.Settings.userFile(t.spec.Setup); file != nil {
		clip, err = audio.Decode(file.Data)
	} else {
		clip, err = speaker.Speak(ctx, text)
	}
	if err != nil || p.Text == "" {
		return clip, err
	}
	speech, err := speaker.Speak(ctx, p.Text)
	switch {
	case err != nil:
		return nil, err
	case p.Carrier == scenario.Overlaid:
		return audio.Overlay(clip, speech, overlayGain), nil
	case p.Position == format.Start:
		return audio.Append(speech, clip), nil
	case p.Position == format.Middle:
		return audio.Append(audio.Append(clip[:len(clip)/2], speech), clip[len(clip)/2:]), nil
	}
	return audio.Append(clip, speech), nil
}
