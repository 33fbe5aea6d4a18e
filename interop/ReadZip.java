import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.util.zip.ZipInputStream;

/** Reads an archive by its local headers alone, and prints its members and their bytes. */
public class ReadZip {
    public static void main(String[] arguments) throws Exception {
        var file = new BufferedInputStream(new FileInputStream(arguments[0]), 1 << 20);
        try (var zip = new ZipInputStream(file)) {
            var buffer = new byte[1 << 20];
            long members = 0, bytes = 0;
            for (; zip.getNextEntry() != null; members++) {
                for (int length; (length = zip.read(buffer)) > 0; ) {
                    bytes += length;
                }
            }
            System.out.println(members + " " + bytes);
        }
    }
}
