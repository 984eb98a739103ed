package client

// Waiting returns how many calls are in batches that have not been sent.
func (c *Client[T]) Waiting() (calls int) {
	c.merger.mu.Lock()
	defer c.merger.mu.Unlock()
	for _, q := range c.merger.queues {
		for _, b := range q.waiting {
			calls += b.callers
		}
	}
	return calls
}
