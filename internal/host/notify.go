package host

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"
)

// A plugin may send noticeBurst notifications at once, and then one each noticeInterval.
const (
	noticeBurst    = 10
	noticeInterval = 30 * time.Second
)

// Notify needs no grant: it reaches only the owner, under the plugin's name.
func (r requests) Notify(title, text string) error {
	if r.onTrial {
		return nil
	}
	// The allowance goes by id, so that a reload does not renew it.
	allowance, _ := r.host.noticeAllowances.LoadOrStore(r.id, rate.NewLimiter(rate.Every(noticeInterval), noticeBurst))
	if !allowance.(*rate.Limiter).Allow() {
		excess := fmt.Sprintf("a notification was dropped: a plugin may send %d at once, and then one every %s", noticeBurst, noticeInterval)
		r.Warn(excess)
		return errors.New(excess)
	}
	r.host.options.Notify(r.id, title, text)
	return nil
}
