# From the repository's root: ray up deploy/launcher/gcp.yaml
# A project's default network admits SSH and its own machines to these, and nothing else that they listen on.
# The account that Ray makes must then be allowed to see the bucket. See docs/operate/clusters.md.
cluster_name: arcsweep
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5
provider: {type: gcp, region: us-central1, availability_zone: us-central1-a, project_id: your-project}
auth: {ssh_user: ubuntu}

available_node_types:
  head:
    resources: {CPU: 0}  # It drives, and runs no trial.
    node_config:
      machineType: n2-standard-4
      disks: &disks
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 100
            sourceImage: projects/ubuntu-os-accelerator-images/global/images/family/ubuntu-accelerator-2404-amd64-with-nvidia-580
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      machineType: g2-standard-4
      disks: *disks
      scheduling: {provisioningModel: SPOT, instanceTerminationAction: DELETE, onHostMaintenance: TERMINATE}
      serviceAccounts:  # Ray makes this one for the head. Workers need it for the storage.
        - email: ray-autoscaler-sa-v1@your-project.iam.gserviceaccount.com
          scopes: [https://www.googleapis.com/auth/cloud-platform]

head_node_type: head
file_mounts: {~/arcsweep: ., ~/.arcsweep.env: deploy/.env}
rsync_exclude: [.git, .venv]
setup_commands: [bash ~/arcsweep/deploy/launcher/node.sh install]
head_setup_commands: []
head_start_ray_commands: [bash ~/arcsweep/deploy/launcher/node.sh head]
worker_start_ray_commands: [bash ~/arcsweep/deploy/launcher/node.sh worker]
