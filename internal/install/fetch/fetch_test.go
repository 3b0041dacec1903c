package fetch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

var (
	content = bytes.Repeat([]byte("0123456789abcdefg"), 6000)
	file    = File{"a.tar.xz", int64(len(content)), fmt.Sprintf("%x", sha256.Sum256(content))}
)

func open(t *testing.T, address string) *Site {
	site, err := New(address)
	require.NoError(t, err)
	site.Delay = time.Millisecond
	return site
}

// serve answers each request with the next handler, and all later ones with the last.
func serve(t *testing.T, handlers ...http.HandlerFunc) (*Site, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return open(t, server.URL), requests
}

func get(ctx context.Context, site *Site) ([]byte, error) {
	var got bytes.Buffer
	err := site.Stream(ctx, file, func(int) {}, func(r io.Reader) error { _, err := got.ReadFrom(r); return err }, nil)
	return got.Bytes(), err
}

func whole(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// chunked sends data with no Content-Length, and ignores any Range.
func chunked(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		_, _ = w.Write(data)
		_ = http.NewResponseController(w).Flush()
	}
}

func cutAfter(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		chunked(content[:size])(w, r)
		panic(http.ErrAbortHandler)
	}
}

func stallAfter(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if size > 0 {
			chunked(content[:size])(w, r)
		}
		<-r.Context().Done()
	}
}

func TestRecovers(t *testing.T) {
	resumed := func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "bytes=5000-", r.Header.Get("Range"))
		whole(w, r)
	}
	for name, handlers := range map[string][]http.HandlerFunc{
		"busy server":             {status(503), status(429), status(500), whole},
		"cut, and resumed":        {cutAfter(5000), resumed},
		"cut, and sent again":     {cutAfter(5000), cutAfter(100), chunked(content)},
		"ended early":             {chunked(content[:5000]), resumed},
		"cut after the last byte": {cutAfter(len(content)), whole},
		"cut many times":          {cutAfter(1), cutAfter(2), cutAfter(3), cutAfter(4), cutAfter(5), cutAfter(6), whole},
	} {
		site, requests := serve(t, handlers...)
		got, err := get(t.Context(), site)
		require.NoError(t, err, name)
		assert.True(t, bytes.Equal(content, got), name)
		assert.EqualValues(t, len(handlers), requests.Load(), name)
	}
}

func TestFails(t *testing.T) {
	changed := append([]byte("X"), content[1:]...)
	for name, c := range map[string]struct {
		handler  http.HandlerFunc
		want     error
		message  string
		requests int32
	}{
		"missing":       {status(404), ErrMissing, "HTTP 404", 1},
		"needs a login": {status(401), ErrRefused, "HTTP 401", 1},
		"forbidden":     {status(403), ErrRefused, "HTTP 403", 1},
		"always busy":   {status(503), ErrUnreachable, "HTTP 503", 4},
		"always cut":    {cutAfter(10), ErrUnreachable, "closed after 10 bytes", 4},
		"changed":       {chunked(changed), ErrMismatch, "SHA-256", 1},
		"too long":      {chunked(append(changed, 0)), ErrMismatch, "size is more than", 1},
		"another size":  {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content[:9]) }, ErrMismatch, "size is 9 bytes", 1},
		"redirect loop": {http.RedirectHandler("/again", http.StatusFound).ServeHTTP, ErrUnreachable, "refused a redirect", 11},
		"to a file":     {http.RedirectHandler("file:///a.tar.xz", http.StatusFound).ServeHTTP, ErrUnreachable, "from http to file", 1},
	} {
		site, requests := serve(t, c.handler)
		_, err := get(t.Context(), site)
		require.ErrorIs(t, err, c.want, name)
		assert.ErrorContains(t, err, c.message, name)
		assert.ErrorContains(t, err, site.URL(file.Path), name)
		assert.Equal(t, c.requests, requests.Load(), name)
	}
}

func TestPausesGrow(t *testing.T) {
	site, _ := serve(t, status(503))
	site.Delay = 20 * time.Millisecond
	start := time.Now()
	_, err := get(t.Context(), site)
	require.Error(t, err)
	assert.GreaterOrEqual(t, time.Since(start), (20+40+80)*time.Millisecond*3/4)
}

func TestStall(t *testing.T) {
	for _, sent := range []int{0, 5000} {
		site, _ := serve(t, stallAfter(sent))
		site.Stall = 20 * time.Millisecond
		_, err := get(t.Context(), site)
		require.ErrorIs(t, err, ErrUnreachable)
		assert.ErrorContains(t, err, "timed out")

		site, _ = serve(t, stallAfter(sent), whole)
		site.Stall, site.Attempts = 100*time.Millisecond, 100 // On a busy machine, the good answer may be slow too.
		got, err := get(t.Context(), site)
		require.NoError(t, err)
		assert.Len(t, got, len(content))
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	site, requests := serve(t, func(w http.ResponseWriter, r *http.Request) { cancel(); stallAfter(0)(w, r) })
	_, err := get(ctx, site)
	require.ErrorIs(t, err, context.Canceled)
	assert.EqualValues(t, 1, requests.Load())
}

func TestDamageOutranksTheDecodersError(t *testing.T) {
	errDecoder := errors.New("bad header")
	for want, data := range map[error][]byte{errDecoder: content, ErrMismatch: append([]byte("X"), content[1:]...)} {
		site, _ := serve(t, chunked(data))
		assert.ErrorIs(t, site.Stream(t.Context(), file, func(int) {}, func(io.Reader) error { return errDecoder }, errDecoder), want)
	}
}

func TestHTTPS(t *testing.T) {
	plain, plainRequests := serve(t, whole)
	server := httptest.NewUnstartedServer(http.RedirectHandler(plain.URL(file.Path), http.StatusFound))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	site := open(t, server.URL)
	_, err := get(t.Context(), site)
	assert.ErrorContains(t, err, "certificate")

	site.client.Transport = server.Client().Transport
	_, err = get(t.Context(), site)
	assert.ErrorContains(t, err, "refused a redirect from https to http")
	assert.Zero(t, plainRequests.Load())
}

func TestProxy(t *testing.T) {
	if !testenv.InChild() { // net/http reads the variables once.
		testenv.RunInChild(t, "NO_PROXY=", "no_proxy=")
		return
	}
	origin, direct := serve(t, whole)
	proxy, proxied := serve(t, whole)
	t.Setenv("HTTP_PROXY", proxy.URL(""))
	// net/http never uses a proxy for 127.0.0.1 or "localhost", but it compares that name exactly.
	_, err := get(t.Context(), open(t, "http://LocalHost:"+origin.base.Port()))
	require.NoError(t, err)
	assert.Equal(t, [2]int32{0, 1}, [2]int32{direct.Load(), proxied.Load()})
}

func TestReadHasALimit(t *testing.T) {
	site, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write(content)
		}
	})
	_, err := site.Read(t.Context(), "manifest.json", 1000)
	assert.ErrorIs(t, err, ErrTooLarge)
}

func TestCredentialsAreSentButNotShown(t *testing.T) {
	t.Parallel()
	badRedirect := func(location string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", strings.Replace(location, "PATH", r.URL.Path, 1))
			w.WriteHeader(http.StatusFound)
		}
	}
	handlers := []http.HandlerFunc{
		status(403), status(404), status(502), cutAfter(1), badRedirect("http://localhost:portPATH?sig=secret"), badRedirect("PATH%zz"),
	}
	for _, form := range []string{
		"//me:secret@HOST", "//secret@HOST", "//secret:@HOST", "//me:secret%2Fx@HOST", "//me:a@secret@HOST", "//HOST/?sig=secret",
		"//HOST/secret", "//HOST/secret/compute/", "//HOST/t/secret/nvidia", "//HOST/compute;key=secret",
	} {
		for _, handler := range handlers {
			server, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
				user, password, _ := r.BasicAuth()
				assert.Contains(t, user+password+r.RequestURI, "secret", form)
				handler(w, r)
			})
			site := open(t, "http:"+strings.Replace(form, "HOST", server.base.Host, 1))
			_, err := get(t.Context(), site)
			require.Error(t, err)
			assert.NotContains(t, err.Error()+site.URL("file"), "secret", form)
		}
	}
}

func TestURL(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"http://localhost:1/":          "http://localhost:1/cuda/redist/",
		"http://localhost:1/compute/":  "http://localhost:1/compute/cuda/redist/",
		"http://localhost:1/a/compute": "http://localhost:1/***/cuda/redist/",
	} {
		assert.Equal(t, want, open(t, address).URL("cuda/redist/"))
	}
}

func TestARedirectDoesNotPassTheTokenOn(t *testing.T) {
	other, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, fmt.Sprint(r.Header), "secret")
		whole(w, r)
	})
	site, _ := serve(t, http.RedirectHandler(other.URL(file.Path), http.StatusFound).ServeHTTP)
	_, err := get(t.Context(), open(t, site.URL("")+"?sig=secret"))
	assert.NoError(t, err)
}

func TestBadAddresses(t *testing.T) {
	for _, address := range []string{
		"", "/mirror", "localhost/mirror", "ftp://localhost", "https://", "file:mirror", "http://me:secret@localhost:port", "me:secret@localhost",
		"http://me:secret/x@localhost", "http://me:secret#x@localhost", "http://me:secret?x@localhost", "http://me:12/secret@localhost",
		"http://secret/x@localhost", "http://me:#secret@localhost", "http://me:%secret@localhost", "http://me:a secret@localhost",
	} {
		_, err := New(address)
		require.ErrorContains(t, err, MirrorVariable, address)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"get https://me:se/cr#et@host/a failed":    "get https://***@host/*** failed",
		"<https://secret@host/a>":                  "<https://***@host/***>",
		"https://host/t/tk-secret/channel/a.json":  "https://host/***/a.json",
		"[https://host/secret/noarch/a.json.zst]":  "[https://host/***/a.json.zst]",
		"channel HTTPS://host/secret/conda-forge.": "channel HTTPS://host/***",
		"for url: /t/tk-secret/noarch":             "for url: /t/***/noarch",
		"'https://host/a?sig=secret&b=c' failed":   "'https://host/***?***' failed",
		"proxy me:secret@host:3128 refused":        "proxy ***@host:3128 refused",
		"is it down? https://host:8080 said: no":   "is it down? https://host:8080 said: no",
	} {
		assert.Equal(t, want, Redact(text))
	}
}
