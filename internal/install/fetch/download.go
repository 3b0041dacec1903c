package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const unknownSize = -1

// download reads one file, through as many requests as that takes.
type download struct {
	ctx    context.Context
	site   *Site
	path   string
	size   int64
	offset int64 // How many bytes of the file Read has returned.

	body     io.ReadCloser // Nil between requests.
	skip     int64         // Bytes at the start of body that an earlier request already gave.
	request  context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer // Cancels the request if the server stalls. It runs only while we wait for the server.
}

// Read returns an error only once Site.Attempts requests in a row have brought nothing new.
func (d *download) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	pauses := backoff.ExponentialBackOff{
		InitialInterval: d.site.Delay, Multiplier: 2, RandomizationFactor: 0.25, MaxInterval: time.Minute,
	}
	n, err := backoff.Retry(d.ctx, func() (int, error) { return d.attempt(buffer) },
		backoff.WithBackOff(&pauses), backoff.WithMaxTries(d.site.Attempts),
		backoff.WithNotify(func(error, time.Duration) { d.site.OnRetry() }))
	d.offset += int64(n)
	switch {
	case d.ctx.Err() != nil:
		return n, context.Cause(d.ctx)
	case err == nil && n == 0:
		return 0, io.EOF
	case err == nil:
		return n, nil
	case errors.Is(err, ErrRefused):
		return 0, fmt.Errorf("%s: %w", d.site.URL(d.path), err)
	case errors.Is(err, ErrMissing), errors.Is(err, ErrMismatch):
		return 0, fmt.Errorf("%s %w", d.site.URL(d.path), err)
	}
	return 0, fmt.Errorf("%w %s: %w", ErrUnreachable, d.site.URL(d.path), err)
}

// attempt reads some new bytes, and first makes a request if none is open. At the end of the file it returns 0 and nil.
func (d *download) attempt(buffer []byte) (n int, err error) {
	if d.body == nil {
		err = d.connect()
	}
	for n == 0 && err == nil {
		d.watchdog.Reset(d.site.Stall)
		n, err = d.body.Read(buffer)
		d.watchdog.Stop()
		if repeated := min(int64(n), d.skip); repeated > 0 {
			n = copy(buffer, buffer[repeated:n])
			d.skip -= repeated
		}
	}
	isComplete := d.body != nil && errors.Is(err, io.EOF) && d.offset >= d.size && d.skip == 0
	switch {
	case n > 0: // Return the data first. If there was an error too, the next body.Read returns it again.
		return n, nil
	case isComplete:
		return 0, nil
	case d.request.Err() != nil:
		err = context.Cause(d.request)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the connection was closed after %d bytes", d.offset)
	}
	d.Close()
	return 0, err
}

func (d *download) connect() error {
	ctx, cancel := context.WithCancelCause(d.ctx)
	d.request, d.cancel = ctx, cancel
	d.watchdog = time.AfterFunc(d.site.Stall, func() { cancel(fmt.Errorf("timed out: no data for %v", d.site.Stall)) })
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.site.base.JoinPath(d.path).String(), nil)
	if err != nil {
		return backoff.Permanent(err)
	}
	request.Header.Set("User-Agent", "cuda-env")
	if d.offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
	}
	response, err := d.site.client.Do(request) //nolint:bodyclose // Close does it.
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		// The text of a url.Error quotes the whole address, with any token, so keep only its cause.
		err = redactedError{cause: wrapper.Err, sitePath: d.site.base.EscapedPath()}
	}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if isUntrusted || errors.Is(err, errRedirect) {
		return backoff.Permanent(err)
	}
	if err != nil {
		return err
	}
	d.body = response.Body
	return d.accept(response)
}

// accept checks a response's status and headers.
func (d *download) accept(response *http.Response) error {
	code := response.StatusCode
	status := fmt.Sprintf("HTTP %d %s", code, http.StatusText(code))
	resumesAtOffset := strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.offset))
	switch {
	case code == http.StatusOK:
		// The body is the whole file, even if we asked for a range. Skip the bytes that an earlier request gave us.
		d.skip = d.offset
		if d.size != unknownSize && response.ContentLength >= 0 && response.ContentLength != d.size {
			return backoff.Permanent(wrongSize(response.ContentLength, d.size))
		}
		return nil
	case code == http.StatusPartialContent && resumesAtOffset:
		d.skip = 0
		return nil
	case code == http.StatusRequestedRangeNotSatisfiable && d.offset == d.size:
		// The earlier connection broke after the last byte, so the file is complete.
		return io.EOF
	case code == http.StatusRequestedRangeNotSatisfiable && d.size != unknownSize:
		return backoff.Permanent(wrongSize(d.offset, d.size))
	case code == http.StatusNotFound && d.site.base.Scheme == "file":
		// http.NewFileTransport reports a missing file as 404. Do not mention HTTP for a file: address.
		return backoff.Permanent(ErrMissing)
	case code == http.StatusNotFound, code == http.StatusGone:
		return backoff.Permanent(fmt.Errorf("%w (%s)", ErrMissing, status))
	case code == http.StatusForbidden:
		return backoff.Permanent(forbidden{fmt.Errorf("%w (%s)", ErrRefused, status)})
	case code == http.StatusUnauthorized:
		return backoff.Permanent(fmt.Errorf("%w (%s)", ErrRefused, status))
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return errors.New(status)
	}
	return backoff.Permanent(errors.New(status))
}

// forbidden is the error for HTTP 403. It matches ErrMissing as well as ErrRefused, because it can mean either.
type forbidden struct{ error }

func (f forbidden) Unwrap() []error { return []error{f.error, ErrMissing} }

func wrongSize(got, want int64) error {
	return fmt.Errorf("%w: its size is %d bytes instead of %d", ErrMismatch, got, want)
}

// Close ends the current request.
func (d *download) Close() {
	if d.cancel != nil {
		d.watchdog.Stop()
		d.cancel(nil)
	}
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
}
