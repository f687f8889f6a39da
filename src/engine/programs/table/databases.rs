//! Databases, brokers and their clients.

use crate::engine::programs::Place::{Flag, Home, OwnFlag, Variable};
use crate::engine::programs::{
    Build, Changes, DataFolder, Demand, Identity, KeyFile, LostAndFound, Operands, Program, Switch,
};

pub const ROWS: &[Program] = &[
    // postgres/postgres: src/backend/libpq/be-secure-common.c, src/backend/utils/init/miscinit.c,
    // src/bin/initdb/initdb.c. docker-library/postgres: Dockerfile, docker-entrypoint.sh.
    Program {
        name: "PostgreSQL",
        commands: &["postgres", "postmaster"],
        reconfiguring_flags: &["-k", "unix_socket_directories", "config_file", "--config-file"],
        builds: &[Build {
            images: &["postgres", "postgis", "pgvector", "timescaledb"],
            until: Some(18),
            writes: &["/var/run/postgresql"],
            data: Some("/var/lib/postgresql/data"),
            ..Build::PLAIN
        }],
        keys: &[KeyFile {
            name: "TLS key",
            demand: Demand::OwnerOnlyOrRootsGroup,
            instead: None,
            places: &[OwnFlag("ssl_key_file"), OwnFlag("--ssl_key_file"), Flag("--ssl-key-file")],
        }],
        data: Some(DataFolder {
            places: &[Flag("-D"), Variable("PGDATA")],
            setting: "PGDATA",
            lost_and_found: LostAndFound::Refused,
            must_own: true,
        }),
        ..Program::PLAIN
    },
    // postgres/postgres: libpq's checks of the password file and of the client key.
    Program {
        name: "libpq",
        commands: &["psql", "pg_dump", "pg_dumpall", "pg_restore", "pg_basebackup", "pgbench"],
        keys: &[
            KeyFile {
                name: "password file",
                demand: Demand::OwnerOnly,
                instead: Some("pass the password in PGPASSWORD, from the Secret"),
                places: &[Variable("PGPASSFILE"), OwnFlag("passfile"), Home(".pgpass")],
            },
            KeyFile {
                name: "client key",
                demand: Demand::OwnerOnlyOrRootsGroup,
                instead: None,
                places: &[Variable("PGSSLKEY"), Flag("sslkey"), Home(".postgresql/postgresql.key")],
            },
        ],
        ..Program::PLAIN
    },
    // mysql/mysql-server: sql/sql_initialize.cc, where 5.7 needs --ignore-db-dir and later versions pass over
    // lost+found. docker-library/mysql and MariaDB/mariadb-docker: Dockerfile, docker-entrypoint.sh.
    Program {
        name: "MySQL",
        commands: &["mysqld", "mariadbd"],
        reconfiguring_flags: &["--defaults-file", "--socket", "--tmpdir"],
        builds: &[Build {
            images: &["mysql", "mariadb"],
            writes: &["/var/run/mysqld", "/tmp"],
            data: Some("/var/lib/mysql"),
            ..Build::PLAIN
        }],
        identity: Identity::Switches(Switch { user_flags: &["-u", "--user"], ..Switch::PLAIN }),
        data: Some(DataFolder {
            places: &[Flag("--datadir")],
            setting: "--datadir",
            lost_and_found: LostAndFound::RefusedBy { version: "5.7", unless: "--ignore-db-dir" },
            must_own: false,
        }),
        ..Program::PLAIN
    },
    // mongodb/mongo: src/mongo/db/auth/security_file.cpp. docker-library/mongo: Dockerfile, docker-entrypoint.sh.
    Program {
        name: "MongoDB",
        commands: &["mongod", "mongos"],
        reconfiguring_flags: &["-f", "--config", "--nounixsocket", "--unixSocketPrefix"],
        builds: &[Build { images: &["mongo"], writes: &["/tmp"], data: Some("/data/db"), ..Build::PLAIN }],
        keys: &[KeyFile {
            name: "key file",
            demand: Demand::OwnerOnly,
            instead: None,
            places: &[OwnFlag("--keyFile")],
        }],
        data: Some(DataFolder {
            places: &[Flag("--dbpath")],
            setting: "--dbpath",
            lost_and_found: LostAndFound::Harmless,
            must_own: false,
        }),
        ..Program::PLAIN
    },
    // erlang/otp: lib/kernel/src/auth.erl. docker-library/rabbitmq: Dockerfile-ubuntu.template.
    Program {
        name: "Erlang",
        commands: &["erl", "rabbitmq-server"],
        builds: &[Build { images: &["rabbitmq"], ..Build::PLAIN }],
        keys: &[KeyFile {
            name: "cookie",
            demand: Demand::OwnerOnly,
            instead: None,
            places: &[Home(".erlang.cookie")],
        }],
        ..Program::PLAIN
    },
    // redis/redis: sentinelCheckConfigFile in src/sentinel.c.
    Program {
        name: "Redis Sentinel",
        commands: &["redis-sentinel", "valkey-sentinel"],
        changes: Some(Changes { operands: Operands::First, with_flags: &[] }),
        ..Program::PLAIN
    },
    // redis/redis: checkForSentinelMode in src/server.c.
    Program {
        name: "Redis",
        commands: &["redis-server", "valkey-server"],
        builds: &[Build { images: &["redis", "valkey"], ..Build::PLAIN }],
        changes: Some(Changes { operands: Operands::First, with_flags: &["--sentinel"] }),
        ..Program::PLAIN
    },
    // apache/kafka: LogManager.loadLogs, which takes every folder for a partition's.
    // confluentinc/kafka-images: kafka/include/etc/confluent/docker/configure.
    Program {
        name: "Kafka",
        builds: &[
            Build { images: &["cp-kafka"], data: Some("/var/lib/kafka/data"), ..Build::PLAIN },
            Build { images: &["kafka"], ..Build::PLAIN },
        ],
        data: Some(DataFolder {
            places: &[Variable("KAFKA_LOG_DIRS")],
            setting: "KAFKA_LOG_DIRS",
            lost_and_found: LostAndFound::Refused,
            must_own: false,
        }),
        ..Program::PLAIN
    },
    // elastic/elasticsearch: KeyStoreWrapper.save, which writes beside the configuration.
    // elastic/dockerfiles: elasticsearch/Dockerfile. In 7.17 the start script switches from root to this user.
    Program {
        name: "Elasticsearch",
        builds: &[Build {
            images: &["elasticsearch"],
            user: Some(1000),
            writes: &["/usr/share/elasticsearch/config", "/usr/share/elasticsearch/logs", "/tmp"],
            ..Build::PLAIN
        }],
        ..Program::PLAIN
    },
    // memcached/memcached: memcached.c.
    Program {
        name: "memcached",
        commands: &["memcached"],
        identity: Identity::Switches(Switch { user_flags: &["-u", "--user"], ..Switch::PLAIN }),
        ..Program::PLAIN
    },
    // eclipse-mosquitto/mosquitto: drop_privileges in src/mosquitto.c, and src/conf.c.
    Program {
        name: "mosquitto",
        commands: &["mosquitto"],
        identity: Identity::Switches(Switch {
            config_flags: &["-c", "--config-file"],
            user_keys: &["user"],
            include_keys: &["include_dir"],
            default_user: Some("mosquitto"),
            ..Switch::PLAIN
        }),
        ..Program::PLAIN
    },
];
