// Package gemini sends requests through Google's Gen AI SDK.
package gemini

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/tidwall/gjson"
	"google.golang.org/genai"
)

// A Client posts to one model of the Gemini API.
type Client struct {
	sdk   *genai.Client
	model string
}

// New returns a client that makes one attempt at each request.
func New(client *http.Client, baseURL, key, model string) (*Client, error) {
	sdk, err := genai.NewClient(context.Background(), &genai.ClientConfig{
		APIKey:      key,
		Backend:     genai.BackendGeminiAPI,
		HTTPClient:  &http.Client{Transport: divert{client.Transport}},
		HTTPOptions: genai.HTTPOptions{BaseURL: baseURL, APIVersion: "v1beta"},
	})
	if err != nil {
		// The SDK's errors print its configuration, key included.
		return nil, errors.New("the Gemini SDK refused its settings; check the GOOGLE_* environment variables")
	}
	return &Client{sdk, model}, nil
}

// Post sends a body. It returns the response, whatever its status, for the caller to close.
func (c *Client) Post(ctx context.Context, body []byte) (*http.Response, error) {
	fields := map[string]any{}
	gjson.ParseBytes(body).ForEach(func(name, value gjson.Result) bool {
		fields[name.Str] = json.RawMessage(value.Raw)
		return true
	})
	options := &genai.HTTPOptions{ExtrasRequestProvider: func(map[string]any) map[string]any { return fields }}
	_, err := c.sdk.Models.GenerateContent(ctx, c.model, nil, &genai.GenerateContentConfig{HTTPOptions: options})
	if d, ok := errors.AsType[diverted](err); ok {
		return d.response, nil
	}
	return nil, err
}

// divert carries each response past the SDK, inside an error. The SDK has no
// raw call, and its types drop the headers and any field that is newer than
// it is, which a later turn may have to echo.
type divert struct{ next http.RoundTripper }

type diverted struct{ response *http.Response }

func (diverted) Error() string { return "response diverted" }

func (d divert) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := d.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	return nil, diverted{resp}
}
