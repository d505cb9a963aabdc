apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: whole-kind}
spec:
  rules:
    - name: no-load-balancers
      match: {any: [{resources: {kinds: [Deployment]}}]}
      context:
        - name: balancers
          apiCall:
            urlPath: /api/v1/services
            jmesPath: items[?spec.type == 'LoadBalancer'] | length(@)
      validate:
        message: The cluster has too many load balancers to take more workloads.
        deny: {conditions: {all: [{key: "{{ balancers }}", operator: GreaterThan, value: 100}]}}
