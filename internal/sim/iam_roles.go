package sim

// role is an IAM role whose permissions a test has set.
type role struct{ policy *policy }
