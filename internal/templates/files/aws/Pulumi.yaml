runtime: yaml

# The provider finds credentials and a region as the AWS CLI does.
# `corbel config set aws:region eu-west-1` sets the region for one stack.
packages:
  aws: terraform:hashicorp/aws

resources:
  bucket:
    type: aws:S3Bucket
    properties:
      # The provider makes up a unique name.
      tags:
        Project: ${pulumi.project}
        Stack: ${pulumi.stack}
  private:
    type: aws:S3BucketPublicAccessBlock
    properties:
      bucket: ${bucket.id}
      blockPublicAcls: true
      blockPublicPolicy: true
      ignorePublicAcls: true
      restrictPublicBuckets: true

outputs:
  bucket: ${bucket.bucket}
