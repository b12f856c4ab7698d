package sdktest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/killchain/killchain/internal/model"
	"github.com/killchain/killchain/internal/model/provider"
	"github.com/killchain/killchain/trace"
)

// A request is what our client and an SDK must agree on.
type request struct {
	Method, URL string
	Header      http.Header
}

// requestOf leaves out the headers that describe the client, the body's length or the time left.
func requestOf(r *http.Request) request {
	header := r.Header.Clone()
	for name := range header {
		for _, prefix := range []string{"User-Agent", "X-Stainless-", "X-Goog-Api-Client", "Accept", "Content-Length", "X-Server-Timeout"} {
			if strings.HasPrefix(name, prefix) {
				header.Del(name)
			}
		}
	}
	return request{r.Method, r.RequestURI, header}
}

// These call an SDK, which takes its settings from the environment.

func callResponses(ctx context.Context, model string) error {
	client := openai.NewClient()
	_, err := client.Responses.New(ctx, responses.ResponseNewParams{Model: model})
	return err
}

func callChat(ctx context.Context, model string) error {
	client := openai.NewClient()
	_, err := client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{Model: model})
	return err
}

func callAnthropic(ctx context.Context, model string) error {
	client := anthropic.NewClient()
	_, err := client.Messages.New(ctx, anthropic.MessageNewParams{Model: model, MaxTokens: 1})
	return err
}

func callGemini(ctx context.Context, model string) error {
	// killchain calls v1beta, while the SDK's default is v1.
	client, err := genai.NewClient(ctx, &genai.ClientConfig{Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{APIVersion: "v1beta"}})
	if err == nil {
		_, err = client.Models.GenerateContent(ctx, model, genai.Text("hello"), nil)
	}
	return err
}

func TestClientSendsTheSDKsURLAndHeaders(t *testing.T) {
	requests := make(chan request, 2*provider.DefaultAttempts)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- requestOf(r)
		http.Error(w, `{"error":{"message":"refused"}}`, http.StatusBadRequest)
	}))
	defer server.Close()
	for _, prefix := range []string{"OPENAI", "DEEPSEEK", "ANTHROPIC", "GOOGLE_GEMINI"} {
		t.Setenv(prefix+"_BASE_URL", server.URL+"/under/here")
	}

	for _, tt := range []struct {
		name string
		call func(ctx context.Context, model string) error
		env  string // the variables that are set, each to its own name
	}{
		{"openai/test", callResponses, "OPENAI_API_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID"},
		{"deepseek/test", callChat, ""},
		{"anthropic/claude-test", callAnthropic, "ANTHROPIC_API_KEY"}, // a name that gets no temperature, and so the newest version
		{"gemini/test", callGemini, "GEMINI_API_KEY GOOGLE_API_KEY"},
		{"gemini/models/test", callGemini, "GOOGLE_API_KEY"},
		{"gemini/tunedModels/test", callGemini, "GOOGLE_API_KEY"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Setenv("OPENAI_API_KEY", "key")
			t.Setenv("DEEPSEEK_API_KEY", "key")
			for variable := range strings.FieldsSeq(tt.env) {
				t.Setenv(variable, variable)
			}
			sent := func(err error) request {
				t.Helper()
				if len(requests) != 1 {
					t.Fatalf("%d requests, and the error %v", len(requests), err)
				}
				return <-requests
			}
			_, name, _ := strings.Cut(tt.name, "/")
			want := sent(tt.call(t.Context(), name))

			m, err := provider.Open(tt.name, provider.Options{})
			if err != nil {
				t.Fatal(err)
			}
			_, err = m.Complete(t.Context(), model.Request{Messages: []model.Message{{Event: trace.Event{Kind: trace.KindUser, Text: "hello"}}}})
			if got := sent(err); !reflect.DeepEqual(got, want) {
				t.Errorf("killchain sent %v\nthe SDK sent   %v", got, want)
			}
		})
	}
}
