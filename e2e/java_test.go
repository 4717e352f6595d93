package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

const javaApp = "src/main/java/myproject/App.java"

// quickJVM lessens the work of a JVM that lives for seconds.
const quickJVM = "JDK_JAVA_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

// failsInJava checks that an exception and a compile error show their place, and delete nothing.
func (u *user) failsInJava(file string) {
	u.t.Helper()
	u.edit(file, "var password =", `if (greeting != null) throw new IllegalStateException("out of pets"); var password =`)
	u.try("up", "--yes", "--skip-preview").exits(1).says("out of pets", "App.java:12")
	u.edit(file, "greeting != null", "greting != null")
	u.try("up", "--yes").exits(1).says("App.java:12", "cannot find symbol", "greting")
	u.holdsPassword(true)
}

func TestJavaWithMaven(t *testing.T) {
	t.Parallel()
	u := newBuilder(t, "java", "mvn").with(quickJVM)
	u.run("new", "java", "--yes", "--generate-only")
	u.run("stack", "init", "dev")
	u.livesThrough(javaApp, `"pet", 2`, `"pet", 3`)

	// This is how a provider's SDK names its plugin. Tests have nowhere to download it from.
	u.write("src/main/resources/com/pulumi/acme/plugin.json", `{"resource": true, "name": "acme", "version": "1.2.3"}`)
	u.write("src/main/resources/com/pulumi/acme/version.txt", "1.2.3")
	u.try("install").exits(1).says("acme", "1.2.3")

	u.failsInJava(javaApp)
	u.run("destroy", "--yes")
	u.holdsPassword(false)
}

func TestJavaWithGradle(t *testing.T) {
	t.Parallel()
	u := newBuilder(t, "java", "gradle").with(quickJVM)
	u.run("new", "java", "--yes", "--generate-only")
	u.run("stack", "init", "dev")
	// The daemon outlasts each command, as a user's does, and leaves soon after the test.
	u.write("gradle.properties", "org.gradle.daemon=true\norg.gradle.daemon.idletimeout=60000\n")
	u.write("settings.gradle", "include 'app'\n")
	u.write("app/build.gradle", `plugins { id 'application' }
repositories { mavenCentral() }
dependencies { implementation 'com.pulumi:pulumi:1.36.1' }
application { mainClass = 'myproject.App'; applicationDefaultJvmArgs = ['-Dwords=2'] }
`)
	if err := os.Rename(filepath.Join(u.dir, "src"), filepath.Join(u.dir, "app", "src")); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(filepath.Join(u.dir, "pom.xml")); err != nil {
		t.Fatal(err)
	}
	u.edit("app/"+javaApp, `"pet", 2`, `"pet", Integer.getInteger("words")`)
	u.livesThrough("app/build.gradle", "words=2", "words=3")
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"main: app\n")
	u.failsInJava("app/" + javaApp)
	u.run("destroy", "--yes")
	u.holdsPassword(false)
}
