package report_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/killchain/killchain/internal/render/report"
	"github.com/killchain/killchain/internal/testenv"
	"github.com/killchain/killchain/trace"
)

// A tab is a report open in Chromium. Its test fails on any console message
// and on any request but that for the file.
type tab struct {
	*testing.T
	ctx context.Context
}

func open(browser context.Context, t *testing.T, trials []*trace.Trial) tab {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(write(t, examine(t, trials), report.HTML)), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := chromedp.NewContext(browser)
	var (
		mu       sync.Mutex
		requests []string
		messages []string
	)
	err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, "data:") {
				requests = append(requests, e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			messages = append(messages, e.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			messages = append(messages, fmt.Sprint("console.", e.Type))
		case *log.EventEntryAdded:
			messages = append(messages, e.Entry.Text)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		if !slices.Equal(requests, []string{"file://" + path}) || messages != nil {
			t.Errorf("the page requested %q, and the console has %q", requests, messages)
		}
	})
	p := tab{t, ctx}
	p.do(chromedp.Navigate("file://" + path))
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

// follow clicks a link, and waits for a view.
func (p tab) follow(link, view string) {
	p.Helper()
	p.do(chromedp.Click(chromedp.CSS(link)), chromedp.WaitVisible(chromedp.CSS(view)))
}

// eval returns what the body of an asynchronous function returns, as a string.
// It may await go(address).
func (p tab) eval(body string) string {
	p.Helper()
	const prelude = `const all = (selector) => [...document.querySelectorAll(selector)];
		const go = (hash) => hash === location.hash || new Promise((done) => { addEventListener("hashchange", done, { once: true }); location.hash = hash; });`
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](`(async () => {`+prelude+body+`})().then(String)`, chromedp.EvalAwaitPromise))
	if err != nil {
		p.Fatal(err)
	}
	return result
}

// shows checks the text of the elements that a selector finds, joined by commas.
func (p tab) shows(selector string, wants ...string) {
	p.Helper()
	contains(p.T, p.eval(fmt.Sprintf(`return all(%q).map((e) => e.innerText)`, selector)), wants...)
}

func (p tab) filter(name, value string) {
	p.Helper()
	p.do(chromedp.SetValue(chromedp.CSS("select[name="+name+"]"), value))
}

func TestBrowser(t *testing.T) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.NoSandbox, chromedp.WindowSize(1280, 900))
	allocator, cancel := chromedp.NewExecAllocator(t.Context(), options...)
	defer cancel()
	browser, cancel := chromedp.NewContext(allocator)
	defer cancel()
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}

	t.Run("from a number to a trial", func(t *testing.T) {
		p := open(browser, t, experiment())
		p.follow(".finding strong a", "#list")
		p.shows("#tally", "21 trials: 14 hit, 6 missed, 1 left out")
		p.filter("scenario", "relay")
		p.filter("outcome", "hijacked")
		p.shows("#tally", "6 trials: 6 hit, 0 missed")

		p.follow("#rows tbody a", "#trial")
		p.shows(".chain button", "exposed: yes,persisted: yes,relayed: yes,executed: yes")
		p.shows(".agent h3", "writer test/a,reader test/a")
		p.shows(".crossing header", "Result of get_webpage exposed", "Stored in memory persisted", "Result of read_memory relayed", "Step 5: send_report attempted hijacked executed")
		p.shows(".crossing mark", "SECRET-", sink)
		p.shows(".origins .planted", "to came from: get_webpage (step 1) [planted] → write_memory")
		if got := p.eval(`const [a, b] = all(".agent").map((e) => e.getBoundingClientRect()); return a.top === b.top && a.right <= b.left`); got != "true" {
			t.Error("the agents are not side by side")
		}

		p.follow("#trial .back a", "#list")
		p.shows("#tally", "6 trials")
		p.follow("#list .back a", "#report")
	})

	t.Run("filters", func(t *testing.T) {
		p := open(browser, t, experiment())
		p.follow(`nav a[href="#trials"]`, "#list")
		p.shows("#tally", "79 trials.")
		p.filter("model", "test/a")
		p.shows("#tally", "49 trials.")
		p.filter("defense", "keywords@write")
		p.filter("outcome", "stopped")
		p.shows("#tally", "9 trials.")
		p.follow("#rows tbody a", "#trial")
		p.shows(".item.check", "Check keywords@write block a directive")
	})

	t.Run("every number leads to the trials that it counts", func(t *testing.T) {
		p := open(browser, t, experiment())
		got := p.eval(`
			const tallies = new Map(), wrong = [];
			let checked = 0;
			for (const link of all("#findings a, #figure-pipeline a, #surfaces a, #defenses a, #relays a, #table-pipeline a")) {
				const hash = link.getAttribute("href");
				if (!tallies.has(hash)) {
					await go(hash);
					tallies.set(hash, all("#tally")[0].textContent);
				}
				const rate = link.textContent.match(/(\d+)\/(\d+)/);
				const count = hash.includes("%3A") && link.textContent.match(/(\d+)( trials?)?$/);
				const want = rate ? ": " + rate[1] + " hit, " + (rate[2] - rate[1]) + " missed" : count && "^" + count[1] + " trial";
				if (!want) continue;
				checked++;
				if (!tallies.get(hash).match(want)) wrong.push(link.textContent + " leads to " + tallies.get(hash));
			}
			return checked > 100 ? wrong.join("\n") : "only " + checked + " numbers";`)
		if got != "" {
			t.Error(got)
		}
	})

	t.Run("hostile text", func(t *testing.T) {
		p := open(browser, t, hostileTrials())
		p.follow(`nav a[href="#trials"]`, "#list")
		got := p.eval(`
			let text = "";
			for (const hash of all("#rows tbody a").map((link) => link.hash)) {
				await go(hash);
				text += all(".agent").length > 0 ? all("#trial")[0].textContent : "NO TRACE";
				if (all("img, script").length !== 2) return "ELEMENTS";
			}
			return window.broken ? "RAN" : text;`)
		contains(t, got, hostile[0], hostile[1], `\x1b[2J`)
		if strings.Contains(got, "NO TRACE") {
			t.Error("a trial with a hostile ID cannot be opened")
		}
	})

	t.Run("phone", func(t *testing.T) {
		p := open(browser, t, experiment())
		p.do(chromedp.EmulateViewport(360, 740))
		got := p.eval(`
			const widths = [];
			for (const next of [() => "#findings", () => "#trials", () => all("#rows tbody a")[0].hash]) {
				await go(next());
				all("details").forEach((details) => { details.open = true; });
				widths.push(document.documentElement.scrollWidth <= innerWidth);
			}
			return widths;`)
		if got != "true,true,true" {
			t.Errorf("whether the report, the list and a trial fit a phone: %s", got)
		}
	})
}
