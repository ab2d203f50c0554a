package gqlhttp

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strings"
)

// Clients of automatic persisted queries look for this exact message.
var errPersistedNotFound = &Error{Code: persistedNotFound, Message: "PersistedQueryNotFound"}

// document returns the request's query, ready to run. A request may give the
// query's text, its hash, or both so that the hash will do from then on.
func (h *handler) document(req request) (*document, error) {
	hash, err := persistedHash(req.extensions)
	switch {
	case err != nil:
		return nil, err
	case hash == "" && req.query == "":
		return nil, malformed(http.StatusBadRequest, "query is missing or empty")
	case hash == "":
		return h.compileOnce(req.query)
	case req.query == "":
		query, ok := h.persisted.get(hash)
		if !ok {
			return nil, errPersistedNotFound
		}
		return h.compileOnce(query)
	}

	if sum := sha256.Sum256([]byte(req.query)); hex.EncodeToString(sum[:]) != hash {
		return nil, malformed(http.StatusBadRequest, "extensions.persistedQuery.sha256Hash is not the SHA-256 of the query")
	}
	doc, err := h.compileOnce(req.query)
	if err == nil {
		h.persisted.add(hash, doc.text, len(doc.text))
	}
	return doc, err
}

// persistedHash returns the hash in a request's extensions, or "" if there is none.
func persistedHash(extensions map[string]any) (string, error) {
	extension := extensions["persistedQuery"]
	if extension == nil {
		return "", nil
	}
	fields, _ := extension.(map[string]any)
	version, _ := fields["version"].(json.Number)
	hash, _ := fields["sha256Hash"].(string)
	if version != "1" || len(hash) != hex.EncodedLen(sha256.Size) {
		return "", malformed(http.StatusBadRequest, "extensions.persistedQuery must have version 1 and a sha256Hash of 64 hex digits")
	}
	return strings.ToLower(hash), nil
}
