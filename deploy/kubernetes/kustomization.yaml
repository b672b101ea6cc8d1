# kubectl apply -k deploy/kubernetes, in the namespace of a Strimzi cluster named `kafka` that has
# a SCRAM listener with TLS on port 9093 and simple authorization. It needs Strimzi 0.49 or later,
# for its v1 API, and KEDA 2.10 or later, for `sasl` and `tls` in a trigger. First make the
# database's password:
#   kubectl create secret generic tapwatch-database --from-literal password="$(openssl rand -hex 24)"
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml, scaling.yaml, indexer.yaml, database.yaml, topics.yaml, users.yaml]
images:
  - {name: tapwatch, newName: registry.example/tapwatch, newTag: 0.3.0}
