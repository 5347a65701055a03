package tags

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

func TestOriginsKeepTheirStoredForm(t *testing.T) {
	origins := Origins{}
	origins.SetImage("proxy", FromInfrastructure)
	origins.SetImage("app", FromRelease)
	origins.SetVariable("app", "MODE", FromRelease)
	origins.SetVariable("app", "UNKNOWN", "")
	def := &definition{Family: aws.String("web")}
	def.Tags = origins.Tags(def)
	var stored string
	for _, tag := range def.Tags {
		stored += *tag.Key + "=" + *tag.Value + " "
	}
	if want := "ecsdeploy:from:base:0=Xyn00w ecsdeploy:from:release:0=EA37c2UhHqrb "; stored != want {
		t.Errorf("got  %s\nwant %s", stored, want)
	}

	Stamp(def)
	if read := ReadOrigins(def); read.Image("proxy") != FromInfrastructure || read.Variable("app", "MODE") != FromRelease || len(read) != 3 {
		t.Errorf("read %v", read)
	}
	def.ContainerDefinitions = []types.ContainerDefinition{{Image: aws.String("another tool's")}}
	if read := ReadOrigins(def); len(read) > 0 {
		t.Errorf("trusted a clone's %v", read)
	}
}

func TestAGivenImageKeepsItsStoredForm(t *testing.T) {
	origins := Origins{}
	origins.SetImageGiven("app", "shop/web:1")
	stored := origins.Tags(&definition{})
	if len(stored) != 1 || *stored[0].Key+"="+*stored[0].Value != "ecsdeploy:from:release:0=PtWQwvks+FtX" {
		t.Fatalf("got %v", stored)
	}
	read := Origins(readMarks(stored, originsPrefix))
	if !read.ImageGiven("app") || read.ImageGiven("proxy") || !read.ImageReplaced("app", "shop/web:1") || read.ImageReplaced("app", "shop/web:2") {
		t.Errorf("read %v", read)
	}
}
