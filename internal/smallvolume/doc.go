// Package smallvolume gives a test on Linux a real volume that it can fill.
package smallvolume
