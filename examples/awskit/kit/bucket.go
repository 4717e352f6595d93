package kit

import (
	"strings"

	"github.com/corbel-iac/corbel/examples/awskit/kit/aws"
	"github.com/corbel-iac/corbel/sdk"
)

// PrivateBucketArgs declare a PrivateBucket.
type PrivateBucketArgs struct {
	ForceDestroy bool              `corbel:"forceDestroy,optional" doc:"Deletes the objects with the bucket. Without it, a bucket that holds any cannot be deleted."`
	Tags         map[string]string `corbel:"tags,optional" doc:"The bucket's tags."`
}

// PrivateBucketOutputs are what a PrivateBucket gives.
type PrivateBucketOutputs struct {
	sdk.Resource
	Name sdk.Output[string] `doc:"The bucket's name: the component's, with a suffix that makes it unique."`
	ARN  sdk.Output[string] `doc:"The bucket's ARN."`
}

// PrivateBucket is an S3 bucket that is hard to expose or to lose.
var PrivateBucket = sdk.Component[PrivateBucketArgs, PrivateBucketOutputs]{
	Token: "awskit:PrivateBucket",
	Doc:   "An S3 bucket that blocks public access, encrypts its objects, keeps their versions and refuses requests without TLS.",
	Build: buildBucket,
}

func buildBucket(ctx *sdk.Context, name string, args PrivateBucketArgs) (PrivateBucketOutputs, error) {
	bucket := aws.NewS3Bucket(ctx, name, aws.S3BucketArgs{BucketPrefix: strings.ToLower(name) + "-", ForceDestroy: args.ForceDestroy, Tags: args.Tags})
	blocked := aws.NewS3BucketPublicAccessBlock(ctx, name, aws.S3BucketPublicAccessBlockArgs{
		Bucket: bucket.ID(), BlockPublicACLs: true, BlockPublicPolicy: true, IgnorePublicACLs: true, RestrictPublicBuckets: true,
	})
	aws.NewS3BucketServerSideEncryptionConfiguration(ctx, name, aws.S3BucketServerSideEncryptionConfigurationArgs{
		Bucket: bucket.ID(), Rules: []aws.S3BucketServerSideEncryptionConfigurationRulesArgs{{
			ApplyServerSideEncryptionByDefault: aws.S3BucketServerSideEncryptionConfigurationRulesApplyServerSideEncryptionByDefaultArgs{SseAlgorithm: "AES256"},
		}},
	})
	aws.NewS3BucketVersioning(ctx, name, aws.S3BucketVersioningArgs{
		Bucket: bucket.ID(), VersioningConfiguration: aws.S3BucketVersioningVersioningConfigurationArgs{Status: "Enabled"},
	})
	tlsOnly := sdk.JSON(map[string]any{"Version": "2012-10-17", "Statement": []map[string]any{{
		"Sid": "RequireTLS", "Effect": "Deny", "Principal": "*", "Action": "s3:*",
		"Resource":  []any{bucket.ARN, sdk.Sprintf("%s/*", bucket.ARN)},
		"Condition": map[string]any{"Bool": map[string]any{"aws:SecureTransport": "false"}},
	}}})
	// S3 refuses to change a bucket's policy and its public access at the same time.
	aws.NewS3BucketPolicy(ctx, name, aws.S3BucketPolicyArgs{Bucket: bucket.ID(), Policy: tlsOnly}, sdk.DependsOn(blocked))
	return PrivateBucketOutputs{Name: bucket.ID(), ARN: bucket.ARN}, nil
}
