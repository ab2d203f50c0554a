package redislock

import (
	"strconv"
	"strings"
	"sync"
)

const clusterSlots = 16384

// fenceKey names the key that holds the last fencing token. A script on a
// cluster can reach only one slot, so there each slot has a key of its own.
func fenceKey(name string, cluster bool) string {
	if !cluster {
		return "locker:fence"
	}
	return "locker:fence:{" + slotTags()[slot(name)] + "}"
}

// slotTags has, for each slot, the smallest number that hashes to it.
var slotTags = sync.OnceValue(func() *[clusterSlots]string {
	var tags [clusterSlots]string
	for n, found := 0, 0; found < clusterSlots; n++ {
		tag := strconv.Itoa(n)
		if s := slot(tag); tags[s] == "" {
			tags[s] = tag
			found++
		}
	}
	return &tags
})

// slot is the cluster's hash of a key, which go-redis does not export: the
// CRC-16/XMODEM of the text in the first braces, or else of the whole key.
func slot(key string) uint16 {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
		key = tag
	}
	var crc uint16
	for _, b := range []byte(key) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*0x1021
		}
	}
	return crc % clusterSlots
}
