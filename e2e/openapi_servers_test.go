//go:build unix

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

type jsonObject = map[string]any

// apiServer keeps objects by their paths, and serves them in the manner of one family of APIs.
type apiServer struct {
	mu      sync.Mutex
	manner  func(*apiServer, *apiCall)
	objects map[string]jsonObject
	serial  int
	// changes holds "METHOD PATH" for each changing request that was served.
	changes []string
	// intercept may give a status to answer with, in place of serving a request.
	intercept func(*apiCall) int
	// While stalled, no operation ends, and polls counts the questions. With failing, they end badly.
	operations       map[string]func() jsonObject
	stalled, failing bool
	polls            int
	// deferred has the plain server answer changes with 202.
	deferred bool
}

type apiCall struct {
	*http.Request
	w    http.ResponseWriter
	at   string
	body jsonObject
}

func (c *apiCall) answer(status int, body any) {
	c.w.Header().Set("Content-Type", "application/json")
	if c.w.WriteHeader(status); body != nil {
		_ = json.NewEncoder(c.w).Encode(body)
	}
}

func (c *apiCall) refuse(status int, message string) {
	c.answer(status, jsonObject{"error": jsonObject{"message": message}})
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := &apiCall{Request: r, w: w, at: r.URL.Path}
	_ = json.NewDecoder(r.Body).Decode(&call.body) // many have none
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Retry-After", "0")
	if s.intercept != nil {
		if status := s.intercept(call); status != 0 {
			if status != http.StatusTooManyRequests {
				w.Header().Del("Retry-After")
			}
			call.refuse(status, "not now")
			return
		}
	}
	if r.Method != http.MethodGet {
		s.changes = append(s.changes, r.Method+" "+path.Base(call.at))
	}
	s.manner(s, call)
}

func (s *apiServer) next() string { s.serial++; return fmt.Sprint(s.serial) }

func (s *apiServer) remove(at string) jsonObject {
	maps.DeleteFunc(s.objects, func(other string, _ jsonObject) bool { return other == at || strings.HasPrefix(other, at+"/") })
	return nil
}

// begin starts an operation, whose work is done when someone first learns of its end.
func (s *apiServer) begin(work func() jsonObject) (id string) {
	id = "op" + s.next()
	s.operations[id] = sync.OnceValue(work)
	return id
}

func (s *apiServer) poll(c *apiCall) (result jsonObject, done bool) {
	if s.polls++; s.stalled {
		return nil, false
	}
	return s.operations[path.Base(c.at)](), true
}

// plainREST names what is POSTed, fills in defaults, adds fields, respells colours and shuffles tags.
func plainREST(s *apiServer, c *apiCall) {
	object := s.objects[c.at]
	var work func() jsonObject
	switch {
	case strings.HasPrefix(c.at, "/operations/"):
		if made, done := s.poll(c); !done {
			c.w.Header().Set("Location", c.at)
			c.answer(http.StatusAccepted, nil)
		} else if made == nil {
			c.answer(http.StatusNoContent, nil)
		} else {
			c.answer(http.StatusOK, shownPlainly(made))
		}
		return
	case c.Method == http.MethodPost && (path.Dir(c.at) == "/" || s.objects[path.Dir(c.at)] != nil):
		work = func() jsonObject {
			made := jsonObject{"id": s.next(), "size": 3}
			maps.Copy(made, c.body)
			s.objects[fmt.Sprint(c.at, "/", cmp.Or(made["name"], made["id"]))] = made
			return made
		}
	case c.Method == http.MethodPut:
		work = func() jsonObject { s.objects[c.at] = c.body; return c.body }
	case object == nil:
		c.refuse(http.StatusNotFound, "no such thing")
		return
	case c.Method == http.MethodGet:
		c.answer(http.StatusOK, shownPlainly(object))
		return
	case c.Method == http.MethodPatch:
		work = func() jsonObject {
			if maps.Copy(object, c.body); object["name"] != nil {
				delete(s.objects, c.at)
				s.objects[fmt.Sprint(path.Dir(c.at), "/", object["name"])] = object
			}
			return object
		}
	default:
		work = func() jsonObject { return s.remove(c.at) }
	}
	if c.body["revision"] != nil {
		c.refuse(http.StatusBadRequest, "revision is read-only")
	} else if s.deferred {
		c.w.Header().Set("Location", "/operations/"+s.begin(work))
		c.answer(http.StatusAccepted, nil)
	} else if result := work(); result != nil {
		c.answer(http.StatusOK, shownPlainly(result))
	} else {
		c.answer(http.StatusNoContent, nil)
	}
}

func shownPlainly(object jsonObject) jsonObject {
	shown := maps.Clone(object)
	delete(shown, "password")
	delete(shown, "license")
	shown["revision"] = rand.IntN(1000)
	if colour, has := shown["colour"].(string); has {
		shown["colour"], shown["undocumented"] = strings.ToUpper(colour), true
	}
	if tags, has := shown["tags"].([]any); has && len(tags) > 0 {
		object["tags"] = slices.Concat(tags[1:], tags[:1])
	}
	return shown
}

// likeAzure shows an object from the start of its PUT, whose end is at Azure-AsyncOperation. A DELETE's is at Location.
func likeAzure(s *apiServer, c *apiCall) {
	object, origin, version := s.objects[c.at], "http://"+c.Host, "?"+c.URL.RawQuery
	switch match := c.Header.Get("If-Match"); {
	case c.URL.Query().Get("api-version") == "":
		c.refuse(http.StatusBadRequest, "api-version is missing")
	case strings.HasPrefix(c.at, "/statuses/"):
		status, done := s.poll(c)
		if !done {
			status = jsonObject{"status": "InProgress"}
		}
		c.answer(http.StatusOK, status)
	case strings.HasPrefix(c.at, "/results/"):
		if _, done := s.poll(c); done {
			c.answer(http.StatusNoContent, nil)
		} else {
			c.w.Header().Set("Location", origin+c.at+version)
			c.answer(http.StatusAccepted, nil)
		}
	case (match != "" && match != object["etag"]) || (c.Header.Get("If-None-Match") == "*" && object != nil):
		c.refuse(http.StatusPreconditionFailed, "the precondition does not hold")
	case c.Method == http.MethodPut:
		s.putLikeAzure(c, origin+"/statuses/%s"+version)
	case object == nil:
		c.refuse(http.StatusNotFound, "no such resource")
	case c.Method == http.MethodGet:
		c.w.Header().Set("ETag", object["etag"].(string))
		c.answer(http.StatusOK, object)
	default:
		c.w.Header().Set("Location", origin+"/results/"+s.begin(func() jsonObject { return s.remove(c.at) })+version)
		c.answer(http.StatusAccepted, nil)
	}
}

func (s *apiServer) putLikeAzure(c *apiCall, statusURL string) {
	object, properties := c.body, jsonObject{}
	if given, has := object["properties"].(jsonObject); has {
		properties = given
	}
	if location, has := object["location"].(string); has {
		object["location"] = strings.ToLower(strings.ReplaceAll(location, " ", ""))
	}
	if old := s.objects[c.at]; old != nil && old["location"] != object["location"] {
		c.refuse(http.StatusConflict, "the location cannot change")
		return
	}
	delete(properties, "adminPassword")
	properties["provisioningState"] = "Updating"
	maps.Copy(object, jsonObject{"id": c.at, "name": path.Base(c.at), "etag": `"` + s.next() + `"`, "properties": properties})
	s.objects[c.at] = object
	c.w.Header().Set("Azure-AsyncOperation", fmt.Sprintf(statusURL, s.begin(func() jsonObject {
		if properties["provisioningState"] = "Succeeded"; !s.failing {
			return jsonObject{"status": "Succeeded"}
		}
		properties["provisioningState"] = "Failed"
		return jsonObject{"status": "Failed", "error": jsonObject{"code": "NoRoom", "message": "the region is full"}}
	})))
	c.answer(http.StatusCreated, object)
}

// likeGoogle answers each change with an operation, and updates what the mask names.
func likeGoogle(s *apiServer, c *apiCall) {
	object, mask := s.objects[c.at], strings.Split(c.URL.Query().Get("updateMask"), ",")
	var work func() jsonObject
	switch at := c.at + "/" + c.URL.Query().Get("queueId"); {
	case strings.Contains(c.at, "/operations/"):
		status, done := s.poll(c)
		answer := jsonObject{"name": strings.TrimPrefix(c.at, "/v1/"), "done": done}
		maps.Copy(answer, status)
		c.answer(http.StatusOK, answer)
		return
	case c.Method == http.MethodPost:
		work = func() jsonObject {
			c.body["name"], s.objects[at] = strings.TrimPrefix(at, "/v1/"), c.body
			return c.body
		}
	case object == nil:
		c.refuse(http.StatusNotFound, "no such resource")
		return
	case c.Method == http.MethodGet:
		c.answer(http.StatusOK, object)
		return
	case c.Method == http.MethodDelete:
		work = func() jsonObject { s.remove(c.at); return jsonObject{} }
	case slices.ContainsFunc(mask, func(field string) bool { return slices.Contains([]string{"", "name", "tier", "updateTime"}, field) }):
		c.refuse(http.StatusBadRequest, fmt.Sprintf("the mask %q is not valid", mask))
		return
	default:
		work = func() jsonObject {
			for _, field := range mask {
				if object[field] = c.body[field]; c.body[field] == nil {
					delete(object, field)
				}
			}
			return object
		}
	}
	c.answer(http.StatusOK, jsonObject{"name": "projects/p/operations/" + s.begin(func() jsonObject {
		if s.failing {
			return jsonObject{"error": jsonObject{"code": 8, "message": "the region is full"}}
		}
		result := work()
		result["updateTime"] = s.next()
		return jsonObject{"response": result}
	})})
}
