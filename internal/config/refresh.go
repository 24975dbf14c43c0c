package config

// Refresh puts the overlay in force again, after another process has changed it. Call it only after [Live.Load].
func (l *Live[Settings]) Refresh() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	return l.useFile(l.file)
}
