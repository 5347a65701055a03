package tags

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

const serviceARN = "arn:aws:ecs:us-east-1:123456789012:service/shop/web"

func sample() *definition {
	return &definition{Family: aws.String("web"), ContainerDefinitions: []types.ContainerDefinition{{
		Name: aws.String("app"), Image: aws.String("shop/web:42"),
		Environment: []types.KeyValuePair{{Name: aws.String("A"), Value: aws.String("1")}, {Name: aws.String("B"), Value: aws.String("")}},
		Secrets:     []types.Secret{{Name: aws.String("KEY"), ValueFrom: aws.String("/shop/key")}},
	}}}
}

// These values stand on users' revisions. A change that breaks this test needs a new version and
// must still read them.
func TestVersion1StaysReadable(t *testing.T) {
	def := sample()
	def.Tags = []types.Tag{New("ecsdeploy:seal", "1:1734ad7e53666f5d41659c9fc8a7fd20"),
		New("ecsdeploy:previous:620912a08de4", "web:41"), New("ecsdeploy:hotswap:620912a08de4", "100")}
	if got := Get(def, Previous(serviceARN)); got != "web:41" {
		t.Errorf("previous = %q; the seal is now %s and the key %s", got, sealOf(def), Previous(serviceARN))
	}
	if got := Get(def, Hotswap(serviceARN)); got != "100" {
		t.Errorf("hotswap = %q; the key is now %s", got, Hotswap(serviceARN))
	}
}

func TestTheKeysOfMarksStay(t *testing.T) {
	for got, want := range map[string]string{
		Failed(serviceARN): "ecsdeploy:failed:620912a08de4", Unjudged(serviceARN): "ecsdeploy:unjudged:620912a08de4",
		Successor(serviceARN): "ecsdeploy:successor:620912a08de4", Started(serviceARN): "ecsdeploy:started:620912a08de4",
		Idle(serviceARN): "ecsdeploy:idle:620912a08de4", SharedUnjudged: "ecsdeploy:unjudged", CopyOf: "ecsdeploy:copy-of",
		Release: "ecsdeploy:release", Set: "ecsdeploy:set", Commit: "ecsdeploy:commit", Build: "ecsdeploy:build", Person: "ecsdeploy:person",
		Scheduled: "ecsdeploy:scheduled",
	} {
		if got != want {
			t.Errorf("the key %s is now %s", want, got)
		}
	}
}

func TestTheSealSurvivesAWSsOrderButNotAClone(t *testing.T) {
	def := sample()
	Stamp(def, New(Commit, "abc"))
	env := def.ContainerDefinitions[0].Environment
	env[0], env[1] = env[1], env[0]
	if Get(def, Commit) != "abc" {
		t.Error("reordering the environment broke the seal")
	}
	def.ContainerDefinitions[0].Image = aws.String("shop/web:43")
	if Get(def, Commit) != "" || Has(def, Commit) {
		t.Error("another tool's clone with a new image still counts as ours")
	}
}

func TestStampKeepsWithinAWSsLimits(t *testing.T) {
	def := sample()
	def.Tags = []types.Tag{{Key: aws.String("aws:cloudformation:stack-name"), Value: aws.String("shop")}}
	for i := range 48 {
		def.Tags = append(def.Tags, New(fmt.Sprint("team", i), "x"))
	}
	Stamp(def, New(Commit, "abc"), New(Build, "no room"))
	if len(def.Tags) != 50 || Get(def, Commit) != "abc" || Has(def, Build) || len(Foreign(def.Tags)) != 48 {
		t.Errorf("got %d tags, %d of them foreign", len(def.Tags), len(Foreign(def.Tags)))
	}
}

func TestValuesAreMadeAcceptable(t *testing.T) {
	for value, want := range map[string]string{
		"https://ci.example/job/a%20b?x=1&y=(2)#z": "https://ci.example/job/a_20b_x=1_y=_2__z",
		"AWS:thing":              "AWS_thing",
		"naïve\nline":            "naïve_line",
		strings.Repeat("é", 300): strings.Repeat("é", 256),
	} {
		if got := *New(Build, value).Value; got != want {
			t.Errorf("New(%q) = %q, want %q", value, got, want)
		}
	}
}
