// Package anthropic sends requests through Anthropic's SDK.
package anthropic

import (
	"context"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"
)

// samplingVersion is the last version of the API that takes a temperature.
const samplingVersion = "2023-06-01"

// A Client posts to the Messages API.
type Client struct{ sdk sdk.Client }

// New returns a client that reads nothing from the environment. It makes one
// attempt at each request.
func New(client *http.Client, baseURL, key string) *Client {
	return &Client{sdk.Client{Options: []option.RequestOption{
		option.WithHTTPClient(client), option.WithBaseURL(baseURL), option.WithAPIKey(key), option.WithMaxRetries(0),
	}}}
}

// Post sends a body. It returns the response, whatever its status, for the caller to close.
func (c *Client) Post(ctx context.Context, body []byte) (*http.Response, error) {
	var options []option.RequestOption
	if gjson.GetBytes(body, "temperature").Exists() {
		options = append(options, option.WithHeader("anthropic-version", samplingVersion))
	}
	var resp *http.Response
	if err := c.sdk.Post(ctx, "v1/messages", body, &resp, options...); resp == nil {
		return nil, err
	}
	return resp, nil
}
