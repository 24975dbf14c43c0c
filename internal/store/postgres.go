package store

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	poolSize       = 10
	idleFor        = 5 * time.Minute
	connectTimeout = 5 * time.Second
)

// keepAlive has both ends notice within some 5 s that the other's machine has gone.
var (
	keepAlive       = net.KeepAliveConfig{Enable: true, Idle: 2 * time.Second, Interval: time.Second, Count: 3}
	serverKeepAlive = map[string]string{"tcp_keepalives_idle": "2", "tcp_keepalives_interval": "1", "tcp_keepalives_count": "3", "tcp_user_timeout": "5000"}
)

// isURL tells a Postgres location from a path.
func isURL(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// A Server is what must be kept from plugins and logs.
type Server struct {
	Password string
	Ports    []uint16
}

// ServerAt reads a postgres:// URL.
func ServerAt(url string) (Server, error) {
	config, err := parseURL(url)
	if err != nil {
		return Server{}, err
	}
	server := Server{Password: config.Password, Ports: []uint16{config.Port}}
	for _, other := range config.Fallbacks {
		server.Ports = append(server.Ports, other.Port)
	}
	return server, nil
}

func parseURL(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil || !isURL(url) {
		// The parser's own error quotes the URL, and cannot find the password in a broken one.
		return nil, errors.New("store.url must look like postgres://USER:PASSWORD@HOST:5432/DATABASE, with any of @ / : # ? % in the password percent-encoded, and options and certificate files that are sound")
	}
	return config, nil
}

func (s *Store) connectPostgres(url string) error {
	config, err := parseURL(url)
	if err != nil {
		return err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, KeepAliveConfig: keepAlive}).DialContext
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "chela "+s.id)
	for name, value := range serverKeepAlive {
		config.RuntimeParams[name] = cmp.Or(config.RuntimeParams[name], value)
	}
	s.db = stdlib.OpenDB(*config)
	s.db.SetMaxOpenConns(poolSize)
	s.db.SetMaxIdleConns(poolSize)
	s.db.SetConnMaxIdleTime(idleFor)
	s.name = fmt.Sprintf("postgres://%s@%s/%s", config.User, net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))), config.Database)
	s.cluster = &cluster{s: s, config: config, handlers: map[string][]func(string){}, peersChanged: make(chan struct{}, 1)}
	return nil
}
