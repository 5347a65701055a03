package taskdef

// IsFargateSize reports whether Fargate offers these CPU units with this many MiB. AWS may add sizes.
func IsFargateSize(cpu, memory int) bool {
	const gb = 1024
	within := func(least, most, step int) bool {
		return least*gb <= memory && memory <= most*gb && memory%(step*gb) == 0
	}
	switch cpu {
	case 256:
		return memory == 512 || within(1, 2, 1)
	case 512:
		return within(1, 4, 1)
	case 1024:
		return within(2, 8, 1)
	case 2048:
		return within(4, 16, 1)
	case 4096:
		return within(8, 30, 1)
	case 8192:
		return within(16, 60, 4)
	case 16384:
		return within(32, 120, 8)
	case 32768:
		return memory == 60*gb || memory == 120*gb || memory == 244*gb
	}
	return false
}
