package cron

import "time"

// Validate finds the faults of a job that do not depend on the gateway that it is added to.
func (s Spec) Validate() error {
	if err := s.tidy(); err != nil {
		return err
	}
	_, err := s.Schedule.Settle(time.Now(), "UTC")
	return err
}
