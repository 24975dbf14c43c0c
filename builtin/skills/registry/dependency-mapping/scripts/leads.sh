#!/bin/sh
# Usage: leads.sh FOLDER. Lists the lines that hint at what the code talks to.
set -eu
cd "${1:?name the folder}"

# leads HEADING PATTERN [GREP_FLAGS...]
leads() {
  heading=$1 pattern=$2
  shift 2
  grep -rInE -m 3 "$@" --exclude-dir=.git --exclude-dir=node_modules --exclude-dir=vendor --exclude-dir=.venv --exclude-dir=dist --exclude-dir=target \
    --exclude-dir=test --exclude-dir=tests --exclude-dir=testdata --exclude-dir=docs --exclude='*[._]test.*' --exclude='*.spec.*' --exclude='*.md' \
    --exclude='*.lock' --exclude='*-lock.*' --exclude=go.sum --exclude='*.min.js' --exclude='*.svg' --exclude='LICENSE*' --exclude=.env -e "$pattern" . |
    grep -vE '^[^:]*:[0-9]+:[[:space:]]*(#|//|\*)|w3\.org|json-schema\.org|apache\.org' | sort -t: -k1,1 -k2,2n |
    sed -E 's|^\./||; s|:[[:space:]]+|: |; s|(://[^:/@ ]*:)[^@ ]*@|\1***@|g; s/(([Pp]ass(word)?|PASSWORD|[Tt]oken|[Ss]ecret|[Kk]ey|[Pp]wd)=)[^&; "]*/\1***/g' | cut -c 1-200 |
    awk -v heading="$heading" -v limit="${LIMIT:-25}" 'NR == 1 { print "\n## " heading } NR <= limit { print } END { if (NR > limit) print "and " NR - limit " more" }'
}

leads Deployment '^[[:space:]-]*(image|depends_on|externalName):|^kind: (Service|Ingress|StatefulSet)|^resource "' -m 20 --include='*.yml' --include='*.yaml' --include='*.tf'
leads Addresses '(https?|wss?|grpcs?|postgres(ql)?|mysql|mongodb(\+srv)?|rediss?|amqps?|nats|s3|smtps?)://[[:alnum:]$:{]|jdbc:[a-z]+:'
leads Settings '[A-Z0-9]_(URL|URI|HOST|ADDR|ADDRESS|ENDPOINT|DSN|BROKERS?|TOPIC|QUEUE|BUCKET)\b' -m 10
leads HTTP 'http\.(Get|Post|NewRequest|Client)|(requests|httpx)\.(get|post|put|delete|Session|Client|AsyncClient)|aiohttp|axios|\bfetch\(|RestTemplate|WebClient|FeignClient|HttpClient|reqwest|Faraday|Guzzle'
leads gRPC 'grpc\.(Dial|NewClient|(in)?secure_channel)|ManagedChannelBuilder|GrpcChannel|@grpc/grpc-js|^service [A-Za-z]+ *\{'
leads Databases 'sql\.Open|\b(pgx|gorm|psycopg2?|asyncpg|sqlalchemy|pymysql|mysql2|prisma|typeorm|sequelize|knex|npgsql|sqlx|pymongo|mongoose|MongoClient|mongo-driver|clickhouse|cassandra|elasticsearch|opensearch|dynamodb)\b' -i
leads Caches '\b(redis|ioredis|jedis|valkey|memcached?|hazelcast)\b' -i
leads Queues 'kafka|\b(sarama|amqp(lib|091)?|rabbitmq|pika|nats|sqs|sns|pubsub|pulsar|servicebus|celery|bullmq|sidekiq|mqtt)\b' -i
leads 'Storage and other services' '\b(boto3|aws-sdk|minio|azure\.storage|google-cloud|smtplib|nodemailer|sendgrid|stripe|twilio|ldap|sentry|opentelemetry|consul|etcd)\b' -i
