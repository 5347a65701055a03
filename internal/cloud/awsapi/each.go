package awsapi

import "golang.org/x/sync/errgroup"

// Each asks about the items, ten at a time. Its answers and errors are in the items' order.
func Each[T, A any](items []T, ask func(T) (A, error)) ([]A, []error) {
	answers, errs := make([]A, len(items)), make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(10)
	for i, item := range items {
		group.Go(func() error {
			answers[i], errs[i] = ask(item)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return answers, errs
}
