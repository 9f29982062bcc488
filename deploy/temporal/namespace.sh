# Creates the namespace and its search attributes once, and ends when it can be used.
# The server opens its port before it is ready.
set -u

for _ in $(seq 60); do
  temporal workflow count --namespace default &&
    temporal operator search-attribute create --namespace default \
      --name RefundId --type Keyword \
      --name RefundOrderId --type Keyword \
      --name RefundWaitingFor --type Keyword &&
    exit 0
  temporal operator namespace create --namespace default --retention 72h
  sleep 2
done
exit 1
