package sandbox

// Available says why programs cannot be confined here, if they cannot.
func Available() error {
	_, err := chooseMode()
	return err
}
