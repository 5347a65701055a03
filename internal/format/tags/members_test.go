package tags

import (
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
)

func TestMembersKeepTheirStoredForm(t *testing.T) {
	few := []Member{{"shop", "api", 0}, {"shop", "worker", 1}, {"jobs", "report", 2}}
	many := slices.Clone(few)
	for i := range 200 {
		many = append(many, Member{"jobs", fmt.Sprint("tenant-", i), 0})
	}
	for _, c := range []struct {
		all, want []Member
		tags      int
		first     string
	}{
		{all: few, want: few, tags: 1, first: "shop/api+worker=1+jobs/report=2"},
		{all: many[:60], want: many[:60], tags: 3},
		{all: many, want: []Member{{Cluster: "shop"}, {Cluster: "jobs"}, few[1]}, tags: 1, first: "shop/+jobs/+shop/worker=1"},
	} {
		def := &definition{Family: aws.String("web")}
		def.Tags, _ = memberTags(c.all, few[:2])
		if first := def.Tags[0]; len(def.Tags) != c.tags || *first.Key != "ecsdeploy:services:0" || (c.first != "" && *first.Value != c.first) {
			t.Errorf("%d services gave %d tags, from %s=%s", len(c.all), len(def.Tags), *first.Key, *first.Value)
		}
		if ReadMembers(def) != nil {
			t.Error("trusted a revision with no seal")
		}
		if Stamp(def); !slices.Equal(ReadMembers(def), c.want) {
			t.Errorf("read %v, want %v", ReadMembers(def), c.want)
		}
	}
}
