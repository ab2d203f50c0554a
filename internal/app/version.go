package app

import "runtime/debug"

// version is set by the linker in release archives and images, where the go
// command may have no tag to read.
var version string

// Version is the release's version, or else the module's as the go command
// stamped it.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
