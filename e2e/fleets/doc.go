// Package fleets tests releases of several services, and their steps, through the command line.
package fleets
