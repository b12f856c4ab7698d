// Package openai sends requests through OpenAI's SDK, to OpenAI or to any
// server that speaks its Chat Completions.
package openai

import (
	"context"
	"net/http"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// A Client posts to one path of one server.
type Client struct {
	sdk  sdk.Client
	path string
}

// New returns a client that sends the given headers, and no others of an
// account's. It makes one attempt at each request.
func New(client *http.Client, baseURL, path string, headers map[string]string) *Client {
	options := []option.RequestOption{option.WithHTTPClient(client), option.WithBaseURL(baseURL), option.WithMaxRetries(0)}
	for name, value := range headers {
		options = append(options, option.WithHeader(name, value))
	}
	// sdk.NewClient would add OpenAI's key, organisation and custom headers
	// from the environment, whichever server this is.
	return &Client{sdk.Client{Options: options}, path}
}

// Post sends a body. It returns the response, whatever its status, for the caller to close.
func (c *Client) Post(ctx context.Context, body []byte) (*http.Response, error) {
	var resp *http.Response
	if err := c.sdk.Post(ctx, c.path, body, &resp); resp == nil {
		return nil, err
	}
	return resp, nil
}
