# Creates the namespace once, and ends when it can be used. The server opens its port before it is ready.
set -u

for _ in $(seq 60); do
  temporal workflow count --namespace default && exit 0
  temporal operator namespace create --namespace default --retention 72h
  sleep 2
done
exit 1
